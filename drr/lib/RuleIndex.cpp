// A set's rules, arranged for finding those to try at an op.

#include "RuleIndex.h"

#include "mlir/IR/OpDefinition.h"

using namespace mlir;
using namespace fuse::drr;

/// The highest benefit, then the rule loaded first, then its fullest variant.
bool RuleIndex::goesFirst(Candidate lhs, Candidate rhs) const {
  auto getRank = [&](Candidate candidate) {
    const CompiledRule &rule = *rules[candidate.rule].rule;
    return std::tuple(-int64_t(rule.benefit), firstVariants[candidate.rule],
                      -int64_t(rule.source.size()), candidate.rule,
                      candidate.plan - rule.plans.data());
  };
  return getRank(lhs) < getRank(rhs);
}

void RuleIndex::addLinks(const CompiledRule &rule, const MatchPlan &plan) {
  // The steps are breadth first, so an op's first distance is its shortest.
  SmallVector<size_t> distances(rule.source.size());
  for (const MatchStep &step : getUpstreamSteps(plan)) {
    const SourceOp &user = rule.source[step.op];
    for (unsigned slot : user.operands) {
      std::optional<unsigned> producer = rule.values[slot].producer;
      if (!producer || distances[*producer])
        continue;
      OperationName name = rule.source[*producer].info->name;
      distances[*producer] = distances[step.op] + 1;
      reach[name] = std::max(reach.lookup(name), distances[*producer]);
      links.insert({name, user.info->name});
    }
  }
}

void RuleIndex::add(Entry entry) {
  const CompiledRule &rule = *entry.rule;
  unsigned id = rules.size();
  bool isVariant = id != 0 && rules.back().rule->form.name == rule.form.name &&
                   rules.back().rule->form.file == rule.form.file;
  firstVariants.push_back(isVariant ? firstVariants.back() : id);
  rules.push_back(std::move(entry));
  for (const SourceOp &op : rule.source)
    reach.try_emplace(op.info->name);
  for (const MatchPlan &plan : rule.plans) {
    tree.insert(rule, plan, plans.size());
    plans.push_back({id, &plan});
    addLinks(rule, plan);
  }
  maxSourceSize = std::max(maxSourceSize, rule.source.size());
}

RuleIndex::Candidates RuleIndex::findCandidates(Operation *op, ReadCache *cache,
                                                unsigned lastPhase) const {
  SmallVector<unsigned, 64> ids;
  tree.collect(op, cache, ids);
  llvm::erase_if(ids, [&](unsigned id) {
    return rules[plans[id].rule].phase > lastPhase;
  });
  if (ids.size() > 1) {
    llvm::sort(ids, [&](unsigned lhs, unsigned rhs) {
      return goesFirst(plans[lhs], plans[rhs]);
    });
    ids.erase(llvm::unique(ids), ids.end());
  }
  Candidates found;
  for (unsigned id : ids)
    found.push_back(plans[id]);
  return found;
}

void RuleIndex::addDownstream(OpSet &ops, size_t limit) const {
  size_t depth = 0;
  for (Operation *op : ops)
    depth = std::max(depth, reach.lookup(op->getName()));
  size_t expanded = 0;
  for (depth = std::min(depth, limit); depth != 0; --depth) {
    for (size_t end = ops.size(); expanded < end; ++expanded) {
      Operation *op = ops[expanded];
      if (reach.lookup(op->getName()) == 0)
        continue;
      for (Operation *user : op->getUsers())
        if (links.contains({op->getName(), user->getName()}))
          ops.insert(user);
    }
  }
}

bool RuleIndex::canMakeCandidates(const CompiledRule &rule) const {
  auto isForwarded = [&](const ValueSlot &value) {
    return value.replacement && *value.replacement < rule.numSourceValues;
  };
  auto isTested = [&](const ResultOp &op) {
    return reach.contains(op.info->name) || op.info->isConstant;
  };
  return llvm::any_of(rule.values, isForwarded) ||
         llvm::any_of(rule.result, isTested);
}
