"""The small regressions that the measures of risk and the calibrators rest on."""
