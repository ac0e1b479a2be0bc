"""Why a page gives no document. None of these is a fault of its file."""

BAD_STATUS = "bad_status"
NOT_HTML = "not_html"
TOO_LARGE = "too_large"
TOO_NESTED = "too_nested"
PARSER_CRASHED = "parser_crashed"
NO_MAIN_TEXT = "no_main_text"

LARGEST_PAGE = 10_000_000  # bytes; Common Crawl keeps at most half as many
