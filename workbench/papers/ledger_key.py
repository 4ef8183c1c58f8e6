"""The ledger's kinds and statuses, and what they mean."""

STATISTIC, PREDICTION, PATTERN, DESIGN = KINDS = (
    "recomputed statistic",
    "model prediction",
    "pattern in copied data",
    "design or identity",
)
REPRODUCED, CONSISTENT, DIFFERS, NEEDS_RAW_DATA, NOT_CHECKABLE = STATUSES = (
    "reproduced",
    "consistent",
    "differs",
    "needs raw data",
    "not checkable",
)
NIL = 0.01
"""The one line between "none" and an effect, on the 0-1 scale."""

KEY = f"""Each row is one published claim. **Only the first two kinds test a finding.** A pattern in copied
data is read from numbers that we took from the paper, so it checks our copy; a design or an identity could
hardly fail.

- **reproduced**: our value meets the rule.
- **consistent**: it does not, but a value within the reading or rounding error of the data would.
- **differs**: neither.
- **needs raw data**: the claim cannot be checked from means.
- **not checkable**: the paper puts no number on it. The rule says what a check would take.

For a claim about direction, `ours` is the model's effect and `people` is theirs, both on the 0-1 scale. An effect must
exceed {NIL}, and "none" must not; that line is ours. A direction can hold where the size does not, so compare the two.
The ledger always uses the papers' own settings.
"""
