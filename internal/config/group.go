package config

// LoadGroup is [LoadDatabase] with the group, for a job that reads what one group
// has stored.
func LoadGroup(in Input) (*Config, error) {
	return load(in, func(top *section, c *Config) {
		top.partial = true
		c.Sink.Group = readGroup(top.get("group"))
	})
}
