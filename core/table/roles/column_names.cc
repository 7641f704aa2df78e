#include "core/table/roles/column_names.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ballast::table {
namespace {

// Each list has a space before and after every word.

// Whole names, without punctuation or digits.
constexpr std::string_view kRowNumbers =
    " unnamed indexlevel index idx rowid rowno rownum rownumber rowname rownames rowindex obs "
    "recno sno srno slno serialno ";
constexpr std::string_view kIdWords = " id uuid guid uid pid identifier ident ";
constexpr std::string_view kNumberWords = " number no num nbr nr numero nummer ";
constexpr std::string_view kKeyWords = " key ref reference sk pk fk hash token serial ";
constexpr std::string_view kCodeWords = " code cd codigo ";
// These name a person or a thing even alone.
constexpr std::string_view kEntities =
    " customer cust client cliente kunde kunden user patient subject participant respondent "
    "member employee student applicant borrower subscriber policy account acct phone telephone "
    "email ssn mrn iban imei msisdn vin isbn npi seqn msno username ";
// Alone, these may be amounts or counts.
constexpr std::string_view kEvents =
    " order transaction trans txn invoice claim loan payment booking reservation application "
    "ticket receipt session visit encounter admission case record sample event trip shipment "
    "tracking contract card cc device serial passport license licence registration reference "
    "person passenger household visitor emp driver pat player hh hhld resp subj acc subscription "
    "wallet login cookie ";
// People, firms and machines. A table may follow many of them, or tell a few kinds apart.
constexpr std::string_view kUnits =
    " person household driver player passenger visitor guest buyer seller owner holder cardholder "
    "author speaker doctor physician teacher farmer donor company firm employer organization "
    "organisation device machine unit vehicle ";
// The same, but alone these may be measurements.
constexpr std::string_view kMeasuredUnits =
    " engine sensor meter asset animal family child worker business ";
// Whole numbers under these names stand for categories.
constexpr std::string_view kCategories =
    " store shop branch outlet warehouse site plant station hospital school region district "
    "territory zone country state province county city department dept product item sku brand "
    "vendor supplier merchant channel diag diagnosis icd ";
// The same, even at the end of a longer name.
constexpr std::string_view kCategoryEndings =
    " zip zipcode postal postcode postalcode plz pincode fips mcc naics type category ";
// Before `id`, these too make a category.
constexpr std::string_view kGroupings =
    " status class group segment source level location area occupation job industry sector "
    "education language currency genre reason ";
constexpr std::string_view kQuantities =
    " count cnt total sum avg average mean median min max std amount amt price cost fee balance "
    "income salary revenue sales value score rank rating rate ratio pct percent share freq "
    "frequency age days months years hours minutes seconds duration tenure length len size "
    "weight height distance qty quantity population year ";
// These make a measure or a flag of whatever follows them.
constexpr std::string_view kRelations = " of per since has is same unique distinct ";
// So do these, except in the name of a key, such as `ship_to_zip` or `referred_by_id`.
constexpr std::string_view kDirections = " to by ";
constexpr std::string_view kDates = " date datetime timestamp dob birthdate datekey fecha datum ";
constexpr std::string_view kTimes =
    " time ts dt at on day week month period hour epoch created updated yyyymm yearmonth ";

// With any word that ends in "aid", "oid" or "uid", the usual words that end in "id" but are none.
constexpr std::string_view kNoIds[] = {"acid",  "arid",  "bid",   "brid",  "covid",  "gravid",
                                       "grid",  "humid", "kid",   "lipid", "madrid", "pyramid",
                                       "rapid", "rigid", "solid", "valid", "vivid"};

using Words = std::vector<std::string>;

bool Lists(std::string_view list, std::string_view word) {
  if (word.empty()) return false;
  // A list starts and ends with a space.
  for (size_t at = list.find(word, 1); at != list.npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

bool HasAny(const Words& words, std::string_view list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return Lists(list, word); });
}

// In lower case. A word ends at punctuation or a digit, and before a capital that follows a small
// letter. Bytes beyond ASCII count as letters, and `#` is the word "number".
Words Split(std::string_view name) {
  const auto in_word = [](unsigned char c) {
    return absl::ascii_isalpha(c) || !absl::ascii_isascii(c);
  };
  Words words;
  char previous = ' ';
  for (const char c : name) {
    if (c == '#') words.emplace_back("number");
    if (in_word(c)) {
      if (!in_word(previous) || (absl::ascii_islower(previous) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    previous = c;
  }
  return words;
}

// As "movieid" and "respid" do.
bool EndsInId(std::string_view word) {
  const auto ends_with = [&](std::string_view ending) { return word.ends_with(ending); };
  if (word.size() < 4 || !ends_with("id") || !std::ranges::all_of(word, absl::ascii_isalpha))
    return false;
  return !absl::StrContains("aou", word[word.size() - 3]) &&
         std::ranges::none_of(kNoIds, ends_with);
}

// Divides a last word such as "clientnum", if both of its parts are known, or it ends in an id.
void SplitLast(Words& words) {
  constexpr size_t kLongestEnding = 10;
  const std::string last = words.back();
  for (size_t size = 2; size < last.size() && size <= kLongestEnding; ++size) {
    const std::string ending = last.substr(last.size() - size);
    const Words parts = {last.substr(0, last.size() - size), ending};
    const auto starts = [&](std::string_view list) { return Lists(list, parts[0]); };
    const auto ends = [&](std::string_view list) { return Lists(list, ending); };
    const bool is_known = (ending == "id" || ending == "name" || ends(kNumberWords) ||
                           ends(kKeyWords) || ends(kCodeWords)) &&
                          (starts(kEntities) || starts(kEvents) || starts(kUnits) ||
                           starts(kCategories) || starts(kIdWords));
    if (is_known || (ending == "id" && EndsInId(last))) {
      words.back() = parts[0];
      words.push_back(ending);
      return;
    }
  }
}

bool NamesACategory(std::string_view noun) {
  return Lists(kCategories, noun) || Lists(kCategoryEndings, noun);
}

bool NamesAUnit(std::string_view noun) {
  return Lists(kUnits, noun) || Lists(kMeasuredUnits, noun);
}

// A name that many share, such as `first_name` or `product_name`, gives no hint.
NameHint HintOfNameOf(std::string_view noun) {
  if (Lists(kEntities, noun)) return NameHint::kEntity;
  if (noun.empty() || noun == "full" || NamesAUnit(noun)) return NameHint::kUnit;
  return NameHint::kNone;
}

NameHint HintOfIdOf(std::string_view noun) {
  if (noun.empty() || Lists(kEntities, noun) || Lists(kEvents, noun)) return NameHint::kEntity;
  if (Lists(kDates, noun)) return NameHint::kDate;
  if (NamesAUnit(noun)) return NameHint::kEntity;
  return NamesACategory(noun) || Lists(kGroupings, noun) ? NameHint::kCode : NameHint::kId;
}

// For a name that ends in a word such as "number", "key" or "code", which follows `noun`.
std::optional<NameHint> HintOfEnding(std::string_view noun, std::string_view ending) {
  const bool is_number = Lists(kNumberWords, ending);
  const bool is_code = Lists(kCodeWords, ending);
  if (!is_number && !is_code && !Lists(kKeyWords, ending)) return std::nullopt;
  if (Lists(kEntities, noun) || Lists(kIdWords, noun)) return NameHint::kEntity;
  if (Lists(kDates, noun)) return NameHint::kDate;
  if (is_code || NamesACategory(noun)) return NameHint::kCode;
  if (Lists(kEvents, noun) && !is_number) return NameHint::kEntity;
  if (NamesAUnit(noun)) return NameHint::kUnit;
  return Lists(kEvents, noun) ? NameHint::kEventNumber : NameHint::kNumbered;
}

}  // namespace

NameHint HintOf(std::string_view name) {
  // R and pandas leave their row numbers unnamed, and name them so when they read them back.
  if (name.empty() || name == "level_0" || name == "...1") return NameHint::kRowNumber;
  Words words = Split(name);
  if (words.empty()) return NameHint::kNone;
  if (Lists(kRowNumbers, absl::StrJoin(words, ""))) return NameHint::kRowNumber;
  SplitLast(words);
  const bool is_alone = words.size() == 1;
  const std::string& last = words.back();
  const std::string noun = is_alone ? "" : words[words.size() - 2];

  const bool ends_as_key =
      (Lists(kIdWords, last) || Lists(kCategoryEndings, last)) && !HasAny(words, kQuantities);
  if (!is_alone && (HasAny(words, kRelations) || (HasAny(words, kDirections) && !ends_as_key))) {
    if (Lists(kIdWords, words.front()) && noun == "of") return HintOfIdOf(last);
    if (words.front() == "type" || words.front() == "category") return NameHint::kCode;
    return Lists(kDates, words.front()) ? NameHint::kDate : NameHint::kQuantity;
  }
  // Anonymous features are often called id_01, id_02 and so on.
  if (is_alone && last == "id" && absl::ascii_isdigit(name.back())) return NameHint::kNumbered;
  if (Lists(kIdWords, last)) return HintOfIdOf(noun);
  if (Lists(kDates, last)) return NameHint::kDate;
  if (HasAny(words, kQuantities)) {
    return Lists(kCodeWords, last) ? NameHint::kCode
           : Lists(kTimes, last)   ? NameHint::kTime
                                   : NameHint::kQuantity;
  }
  if (const std::optional<NameHint> hint = HintOfEnding(noun, last)) return *hint;
  if (Lists(kCategoryEndings, last) || Lists(kCodeWords, noun)) return NameHint::kCode;
  if (HasAny(words, kIdWords)) return HintOfIdOf(last);
  if (is_alone && Lists(kEntities, last)) return NameHint::kEntity;
  if (last == "name") return HintOfNameOf(noun);
  // `unit_1`, `unit_2` and so on hold what was measured of each.
  if (is_alone && (Lists(kUnits, last) || last == "fullname") &&
      !absl::ascii_isdigit(name.back())) {
    return NameHint::kUnit;
  }
  if (is_alone && Lists(kCategories, last)) return NameHint::kCode;
  if (Lists(kDates, words.front())) return NameHint::kDate;
  if (Lists(kTimes, last)) return NameHint::kTime;
  if (Lists(kNumberWords, words.front())) {
    if (!Lists(kEntities, last)) return NameHint::kQuantity;
    // In English, `num_customer` may be a count.
    return Lists(" numero nummer nr ", words.front()) ? NameHint::kEntity : NameHint::kNumbered;
  }
  // R reads unnamed row numbers back as X, and i and n count rows.
  const bool is_variable = is_alone && last.size() == 1 && !Lists(" X i n ", name);
  return is_variable ? NameHint::kQuantity : NameHint::kNone;
}

}  // namespace ballast::table
