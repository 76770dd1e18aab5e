#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace circlet {

// While it lives, signals from outside the process wait for this thread, or go to another. Threads
// started meanwhile never get them.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2}) {
      sigaddset(&blocked, number);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &outer_);
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &outer_, nullptr); }

 private:
  sigset_t outer_;
};

}  // namespace circlet
