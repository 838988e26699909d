# The chart as it installs with no values.
