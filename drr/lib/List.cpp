// Gathers the variants of each rule, and lists the rules in a table.

#include "Print.h"
#include "RuleIndex.h"
#include "fuse/drr/Describe.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace fuse::drr;

const Rule &RuleSummary::getFullest() const {
  return **llvm::max_element(variants, [](const Rule *lhs, const Rule *rhs) {
    return lhs->source.size() < rhs->source.size();
  });
}

std::vector<RuleSummary> fuse::drr::summarize(const RuleSet &rules) {
  std::vector<RuleSummary> summaries;
  const Rule *previous = nullptr;
  for (const RuleIndex::Entry &entry : rules.getIndex().rules) {
    const Rule &form = entry.rule->form;
    unsigned benefit = entry.rule->benefit;
    if (!previous || previous->name != form.name || previous->file != form.file)
      summaries.push_back({{}, benefit, benefit});
    previous = &form;
    RuleSummary &summary = summaries.back();
    summary.variants.push_back(&form);
    summary.leastBenefit = std::min(summary.leastBenefit, benefit);
    summary.greatestBenefit = std::max(summary.greatestBenefit, benefit);
  }
  return summaries;
}

void fuse::drr::printTable(ArrayRef<RuleSummary> rules, raw_ostream &stream) {
  using Row = std::array<std::string, 5>;
  std::vector<Row> rows = {
      {"RULE", "PHASE", "BENEFIT", "VARIANTS", "APPROXIMATE"}};
  for (const RuleSummary &summary : rules) {
    const Rule &rule = *summary.variants.front();
    std::string benefit = std::to_string(summary.leastBenefit);
    if (summary.greatestBenefit != summary.leastBenefit)
      benefit += "-" + std::to_string(summary.greatestBenefit);
    rows.push_back(
        {rule.name, rule.phase.empty() ? "-" : rule.phase, benefit,
         std::to_string(summary.variants.size()),
         rule.errorBound ? toString(Datum::of(*rule.errorBound)) : "-"});
  }

  std::array<size_t, std::tuple_size_v<Row> - 1> widths{};
  for (const Row &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const Row &row : rows) {
    for (auto [width, cell] : llvm::zip(widths, row))
      stream << llvm::left_justify(cell, width + 2);
    stream << row.back() << '\n';
  }
}
