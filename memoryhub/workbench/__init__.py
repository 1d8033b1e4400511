"""For product teams: sandbox copies, comparisons, scenarios and the recall tester."""
