#pragma once

#include "run/job_budget.hpp"

namespace cudaop::core {

std::int64_t milliseconds_since_boot();

/// Lets `change` read and write the budget of that name, which all of this user's processes on the
/// machine share. Claims of processes that have ended or stand still are gone. Where it cannot be
/// shared, `change` sees this process's claims alone.
void with_budget(const std::string& name, const std::function<void(Budget&)>& change);

}  // namespace cudaop::core
