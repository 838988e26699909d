package forgetest

import (
	"math/rand/v2"
	"strings"
)

// markup is what changes how a forge reads the text around it.
var markup = []string{
	"\n", "\n", "\n\n", "\n\n", "\r\n", "\r", " ", " ", "  ", "    ", "\t", "\x00", "a", "www.a.com", "http://a.com", "https://a.com/", "a@b.co",
	"`", "`", "``", "\n```\n", "\n```\n", "```", "\n~~~\n", "\n````\n", "\n  ```\n", "\\", "*", "_", "~~", "- ", "1. ", "> ", "# ", "|", "\n-|-\n",
	"[", "]", "](", "(", ")", "[^1]: ", "[^1]", "\n: ", "[a]: ", "$", "$$", "---", ">>>", "'", `"`, "&", ";", ".",
	"<div>", "</div>", "<details>", "</details>", "<b>", "</b>", "<!--", "-->", "<a title='", "<xmp>", "<pre>", "</pre>", "<", ">",
	"/close", "\n/merge\n", "/baton approve", "<!-- baton:",
}

// Markdown is a random text that tries to mention someone, and to give commands.
func Markdown(random *rand.Rand, login string) string {
	signs := []string{"@", "@", "@", "@", " @", " @", "\n@", "&#64;", "&#x40;", "&#064", "&commat;", "\\@", "@<b></b>", "@<!-- -->", "@\r"}
	var text strings.Builder
	for range 1 + random.IntN(14) {
		if random.IntN(4) == 0 {
			text.WriteString(signs[random.IntN(len(signs))] + login)
		} else {
			text.WriteString(markup[random.IntN(len(markup))])
		}
	}
	return text.String()
}
