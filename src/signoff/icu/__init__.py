"""First-day ICU cohorts from MIMIC-IV, MIMIC-III and eICU."""
