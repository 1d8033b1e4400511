"""The ledger of erasures, by which they outlive the restore of an older backup."""
