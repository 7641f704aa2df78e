#include "server/scheduler/fair_queue.h"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace ballast::server {

int FairQueue::Next(std::span<const Ticket* const> tickets, absl::Time now) const {
  const auto own_rank = [&](int index) {
    return Rank(tickets[index]->priority, now - tickets[index]->since);
  };
  std::map<std::string_view, int> best;  // Of each caller.
  for (int index = 0; index < tickets.size(); ++index) {
    int& held = best.try_emplace(tickets[index]->caller, index).first->second;
    if (own_rank(index) > own_rank(held)) held = index;
  }
  const auto rank_of_caller = [&](const auto& entry) {
    const Ticket& ticket = *tickets[entry.second];
    const auto found = last_.find(ticket.caller);
    const LastServed turn = found == last_.end() ? LastServed() : found->second;
    return std::tuple(Rank(ticket.priority, now - std::max(ticket.since, turn.time)), -turn.number,
                      -entry.second);
  };
  return std::ranges::max_element(best, {}, rank_of_caller)->second;
}

int64_t FairQueue::Rank(int priority, absl::Duration waited) const {
  return priority + std::max(waited, absl::ZeroDuration()) / ageing_;
}

}  // namespace ballast::server
