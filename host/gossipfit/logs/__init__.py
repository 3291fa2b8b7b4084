"""Every table of a user comes in here. `loading.load_log` makes one ready for a formula."""
