"""The screens under Build in the menu: the playground, scenarios and agents."""
