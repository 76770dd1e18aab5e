#pragma once

#include <string>

#include "circlet/options.h"
#include "litert/c/litert_common.h"

struct LiteRtOpaqueOptionsT {
  ~LiteRtOpaqueOptionsT() {
    if (destroy_payload != nullptr) destroy_payload(payload);
    delete next;
  }

  std::string identifier;
  void* payload;
  void (*destroy_payload)(void*);
  LiteRtOpaqueOptions next = nullptr;
};

struct LiteRtOptionsT {
  ~LiteRtOptionsT() { delete opaque; }

  circlet::CompileOptions ToCompileOptions() const;

  LiteRtHwAcceleratorSet accelerators = kLiteRtHwAcceleratorNone;
  LiteRtOpaqueOptions opaque = nullptr;
};
