#include "event.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "status.h"

int ANeuralNetworksEvent::Wait() const {
  if (!fence) return std::shared_future(result).get();
  pollfd request = {*fence, POLLIN, 0};
  int ready = 0;
  do {
    ready = poll(&request, 1, -1);
  } while (ready < 0 && errno == EINTR);
  const bool signalled = ready > 0 && (request.revents & (POLLIN | POLLERR)) == POLLIN;
  return signalled ? ANEURALNETWORKS_NO_ERROR : ANEURALNETWORKS_OP_FAILED;
}

namespace circlet::nnapi {
namespace {

int Duplicate(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  RequireArgument(copy >= 0, "cannot duplicate file descriptor {}", descriptor);
  return copy;
}

void Close(const int* descriptor) {
  close(*descriptor);
  delete descriptor;
}

}  // namespace

extern "C" {

int ANeuralNetworksEvent_createFromSyncFenceFd(int sync_fence_fd, ANeuralNetworksEvent** event) {
  return Guard(__func__, [&] {
    ClearResult(event);
    *event = new ANeuralNetworksEvent{{}, {new int(Duplicate(sync_fence_fd)), Close}};
  });
}

int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* sync_fence_fd) {
  return Guard(__func__, [&] {
    RequirePointers(sync_fence_fd);
    *sync_fence_fd = -1;
    RequirePointers(event);
    RequireArgument(event->fence != nullptr, "the event was not made from a fence");
    *sync_fence_fd = Duplicate(*event->fence);
  });
}

int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event) {
  return event != nullptr ? event->Wait() : ANEURALNETWORKS_UNEXPECTED_NULL;
}

// After this the caller may free the run's buffers.
void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event) {
  if (event != nullptr && !event->fence) event->Wait();
  delete event;
}

}  // extern "C"
}  // namespace circlet::nnapi
