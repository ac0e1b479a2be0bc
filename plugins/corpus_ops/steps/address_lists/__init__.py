"""Lists of domains and addresses. `lookup.build_list` makes what `lookup.UrlList` searches."""
