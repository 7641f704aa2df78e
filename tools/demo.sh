#!/usr/bin/env bash
# Usage: demo.sh FOLDER. Called by `./dev demo`, with ballast on PATH.
# Shows what balancing does for a rare class, on made-up card payments that it writes into FOLDER.
set -euo pipefail
export LC_ALL=C

# payments ROWS SEED: about one in forty is a fraud, and frauds overlap with the rest. The generator
# is Park and Miller's, so that every awk makes the same table.
payments() {
  awk -v rows="$1" -v state="$2" '
    function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
    function normal(mean, sd,    radius) {
      radius = sqrt(-2 * log(uniform()))
      return mean + sd * radius * cos(6.283185307 * uniform())
    }
    BEGIN {
      print "payment_id,amount,distance_km,account_days,merchant_risk,channel,class"
      for (row = 1; row <= rows; row++) {
        fraud = uniform() < 0.025
        amount = normal(60 + 22 * fraud, 16)
        distance = normal(40 + 13 * fraud, 10)
        days = normal(90 - 20 * fraud, 18)
        risk = normal(50 + 14 * fraud, 12)
        channel = uniform() < 0.35 + 0.35 * fraud ? "online" : "store"
        printf "P%05d,%.2f,%.1f,%d,%.1f,%s,%s\n", row, amount, distance, days, risk, channel,
          fraud ? "fraud" : "genuine"
      }
    }'
}

# recall CLASS PREDICTIONS: the share of that class's held-out rows that were predicted correctly.
recall() {
  awk -F, -v class="$1" '
    NR == FNR { predicted[FNR] = $NF; next }
    $NF == class { rows++; found += predicted[FNR] == class }
    END { printf "%.1f%%", 100 * found / rows }' "$2" held_out.csv
}

heading() { printf '\n== %s\n' "$*"; }

run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

mkdir -p "${1:?usage: demo.sh FOLDER}"
cd "$1"
payments 6000 20011 >train.csv
payments 4000 70001 >held_out.csv

heading "Made-up card payments, in $PWD"
run head -n 4 train.csv

heading "A model trained on the table as it is"
run ballast train train.csv -o plain.model
run ballast predict plain.model held_out.csv -o plain.csv

heading "A model trained on the balanced table"
run ballast oversample train.csv -o balanced.csv
run ballast train balanced.csv -o balanced.model
run ballast predict balanced.model held_out.csv -o balanced_predictions.csv

heading "Recall on held-out rows"
printf '\n  %-8s %7s %7s\n' '' before after
for class in fraud genuine; do
  printf '  %-8s %7s %7s\n' $class "$(recall $class plain.csv)" \
    "$(recall $class balanced_predictions.csv)"
done
