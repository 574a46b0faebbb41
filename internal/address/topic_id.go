package address

// ZeroTopicID is what a broker that has no topic ids reports for every topic.
// Earlier releases stored and exported it as if it were an id.
const ZeroTopicID = "AAAAAAAAAAAAAAAAAAAAAA"

// KnownTopicID returns the id, or "" if it tells nothing about the topic.
func KnownTopicID(id string) string {
	if id == ZeroTopicID {
		return ""
	}
	return id
}

// OtherTopic reports whether two ids prove that a topic was re-created. An id that
// is unknown proves nothing.
func OtherTopic(a, b string) bool {
	return KnownTopicID(a) != "" && KnownTopicID(b) != "" && a != b
}
