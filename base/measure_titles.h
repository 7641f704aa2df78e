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
    {"log_loss", "Log loss"},
    {"precision", "Precision"},
    {"recall", "Recall"},
    {"f1", "F1"},
    {"g_mean", "G-mean"},
    {"mcc", "MCC"},
    {"accuracy", "Accuracy"},
    {"lift", "Lift"},
    {"top_decile_lift", "Lift in the top 10%"},
    {"micro_f1", "Micro F1"},
    {"macro_f1", "Macro F1"},
    {"micro_average_precision", "Micro average precision"},
    {"macro_average_precision", "Macro average precision"},
    {"macro_roc_auc", "Macro ROC AUC"},
    {"macro_balanced_accuracy", "Macro balanced accuracy"},
    {"hamming_loss", "Hamming loss"},
    {"subset_accuracy", "Subset accuracy"},
    {"tuned_macro_balanced_accuracy", "Tuned macro balanced accuracy"},
    {"tuned_macro_f1", "Tuned macro F1"},
    {"tuned_macro_g_mean", "Tuned macro G-mean"},
    {"tuned_macro_mcc", "Tuned macro MCC"},
    {"tuned_macro_accuracy", "Tuned macro accuracy"},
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
    "average_precision",       "brier_score",         "roc_auc",
    "balanced_accuracy",       "mean_absolute_error", "r2",
    "macro_average_precision", "macro_roc_auc",       "macro_f1"};

// A ranking has this measure only where it decided the winner, and then says so.
inline constexpr char kBrierScore[] = "brier_score";
inline constexpr std::string_view kCalibratedWinnerNote =
    "The winner has the lowest Brier score of those within a standard error of the best.";

// Those that a table of labels shows for each label, and for their means.
inline constexpr std::string_view kLabelMeasures[] = {
    "precision", "recall", "f1", "average_precision", "roc_auc", "brier_score"};

}  // namespace ballast
