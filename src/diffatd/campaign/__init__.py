"""The rules of a search, whatever its policy: settings, cell states, actions and costs."""
