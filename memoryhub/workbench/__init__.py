"""What product teams work with: sandbox copies, comparisons, scenarios and the recall tester."""
