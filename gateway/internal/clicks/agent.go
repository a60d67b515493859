package clicks

import (
	"slices"
	"strings"
)

// maxAgentBytes is as much of a User-Agent header as is read.
const maxAgentBytes = 512

type device uint8

const (
	deviceOther device = iota
	deviceDesktop
	deviceMobile
	deviceTablet
	deviceBot
)

func (d device) String() string {
	return [...]string{"other", "desktop", "mobile", "tablet", "bot"}[d]
}

// classify says what sent a User-Agent header. It goes by the habits of robots
// rather than by their names, which change every week.
func classify(header []byte) device {
	agent := lowerASCII(header)
	if saysRobot(agent) || givesContact(agent) || posesAsCompatible(agent) {
		return deviceBot
	}
	return platform(agent)
}

// saysRobot looks for the words by which programs describe their work.
func saysRobot(agent string) bool {
	return containsAny(strings.ReplaceAll(agent, "cubot", ""), // A make of phone.
		"bot", "crawl", "spider", "scrap", "fetch", "scan/", "scanner/", "index", "archiv", "feed", "rss",
		"preview", "embed", "thumb", "screenshot", "snippet", "proxy",
		"check", "monitor", "uptime", "synthetic", "validat", "verif", "audit", "inspect", "analy", "test", "probe",
		"headless", "phantomjs", "selenium", "playwright", "puppeteer", "lighthouse", "agent",
		"google-", "-google", "whatsapp/")
}

// givesContact looks for the address at which a robot's owner can be reached.
func givesContact(agent string) bool {
	return containsAny(agent, "http:", "https:", "www.", ".com", ".org", ".io")
}

// posesAsCompatible finds "compatible;" before anything but the browsers that said so.
func posesAsCompatible(agent string) bool {
	return strings.Contains(agent, "compatible;") && !containsAny(agent, "msie", "konqueror")
}

// platform goes by the system that the agent names. People's software names one.
func platform(agent string) device {
	switch {
	case containsAny(agent, "smarttv", "smart-tv", "appletv", "android tv", "googletv", "hbbtv", "crkey", "roku", "playstation", "xbox", "nintendo"):
		return deviceOther
	case containsAny(agent, "ipad", "kindle", "silk/", "playbook") || strings.Contains(agent, "tablet") && !strings.Contains(agent, "tablet pc"):
		return deviceTablet
	case containsAny(agent, "mobi", "iphone", "ipod", "windows phone", "blackberry", "symbian", "midp", "opera mini"):
		return deviceMobile
	case strings.Contains(agent, "android"):
		// Android's browsers say "Mobile" on phones; its apps say neither.
		if strings.HasPrefix(agent, "mozilla/") {
			return deviceTablet
		}
		return deviceMobile
	case containsAny(agent, "windows", "macintosh", "mac os", "x11", "linux"):
		return deviceDesktop
	case containsAny(agent, "gecko", "msie", "cfnetwork"):
		return deviceOther
	}
	return deviceBot
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func lowerASCII(s []byte) string {
	lower := make([]byte, len(s))
	for i, c := range s {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	return string(lower)
}
