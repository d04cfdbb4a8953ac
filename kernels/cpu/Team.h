//===- Team.h - A context's threads and their scratch memory ----*- C++ -*-===//

#ifndef FUSE_KERNELS_CPU_TEAM_H
#define FUSE_KERNELS_CPU_TEAM_H

#include "cpu/Memory.h"

#include <algorithm>
#include <exception>
#include <omp.h>

namespace fuse::kernels::cpu {

/// One thread's part of a job.
struct Share {
  int64_t begin, end;
  /// Private to the thread, and aligned to a cache line.
  std::byte *scratch;
};

struct Job {
  /// The job covers the indices [0, count).
  int64_t count;
  /// Roughly how many operations one index costs.
  double cost;
  int64_t scratchBytes = 0;
};

class Team {
public:
  /// Zero takes OpenMP's default.
  explicit Team(int threads)
      : size(threads ? threads : omp_get_max_threads()) {}

  /// How many threads to give this many operations: all or just one, because
  /// libgomp ends the threads that a smaller team leaves out.
  int getThreadsFor(double cost) const {
    return cost < minParallelCost || omp_in_parallel() ? 1 : size;
  }

  /// Calls `body` with each thread's Share. It may run jobs without scratch.
  template <typename Body>
  void run(const Job &job, const Body &body) {
    if (job.count == 1 || getThreadsFor(job.count * job.cost) == 1)
      return body(Share{0, job.count, scratch.reserve(job.scratchBytes)});

    int64_t stride = roundUp(job.scratchBytes, cacheLineBytes);
    std::byte *memory =
        scratch.reserve(stride * std::min<int64_t>(size, job.count));
    std::exception_ptr failure;
#pragma omp parallel num_threads(size)
    {
      int64_t thread = omp_get_thread_num();
      auto [each, extra] = std::div(job.count, int64_t{omp_get_num_threads()});
      int64_t begin = thread * each + std::min(thread, extra);
      int64_t end = begin + each + (thread < extra);
      try {
        if (begin < end)
          body(Share{begin, end, memory + thread * stride});
      } catch (...) {
#pragma omp critical(fuseFailure)
        failure = std::current_exception();
      }
    }
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  /// Less work than this is done before other threads could start on it.
  static constexpr double minParallelCost = 1 << 16;

  int size;
  Scratch scratch;
};

} // namespace fuse::kernels::cpu

#endif // FUSE_KERNELS_CPU_TEAM_H
