from scripts.reference_pages import pages


def test_the_pages_of_headers_and_verbs_follow_the_code():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, f"{path.name} is stale: run scripts/reference"
