"""A file a stage: `plan` lists fits and `judge` turns their results into claims. A stage runs nothing."""
