#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

namespace circlet::test {

// Adds a test that is known only once the data's index has been read.
inline void AddTest(const std::string& suite, const std::string& name, std::function<void()> body) {
  struct Test : testing::Test {
    explicit Test(std::function<void()> body) : body(std::move(body)) {}
    void TestBody() override { body(); }
    std::function<void()> body;
  };
  testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [body]() -> testing::Test* { return new Test(body); });
}

// Each returns whether there was data to test.
bool AddOperatorCaseTests();
bool AddFaultTests();
bool AddModelTests();
bool AddRewritingTests();

}  // namespace circlet::test
