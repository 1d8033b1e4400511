"""The screens under Manage in the menu: the audit log and Settings."""
