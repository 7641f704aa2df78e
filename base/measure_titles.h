// What people are shown for each measure of a model, in the order that they are shown in.

#pragma once

#include <string_view>
#include <utility>

namespace ballast {

inline constexpr std::pair<std::string_view, std::string_view> kMeasureTitles[] = {
    {"roc_auc", "ROC AUC"},
    {"average_precision", "Average precision"},
    {"balanced_accuracy", "Balanced accuracy"},
    {"brier_score", "Brier score"},
    {"precision", "Precision"},
    {"recall", "Recall"},
    {"f1", "F1"},
    {"g_mean", "G-mean"},
    {"mcc", "MCC"},
    {"accuracy", "Accuracy"},
    {"tuned_balanced_accuracy", "Tuned balanced accuracy"},
    {"tuned_f1", "Tuned F1"},
    {"tuned_g_mean", "Tuned G-mean"},
    {"tuned_mcc", "Tuned MCC"},
    {"tuned_accuracy", "Tuned accuracy"},
    {"mean_squared_error", "Mean squared error"},
    {"root_mean_squared_error", "Root mean squared error"},
    {"mean_absolute_error", "Mean absolute error"},
    {"r2", "R squared"}};

// The name itself if it is unknown.
constexpr std::string_view MeasureTitle(std::string_view name) {
  for (const auto& [known, title] : kMeasureTitles) {
    if (known == name) return title;
  }
  return name;
}

// Those that a ranking shows, after the one that it is by.
inline constexpr std::string_view kHeadlineMeasures[] = {
    "average_precision", "brier_score",         "roc_auc",
    "balanced_accuracy", "mean_absolute_error", "r2"};

}  // namespace ballast
