"""What every layer shares: the tasks, the results, the options and the errors."""
