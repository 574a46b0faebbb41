package config

import (
	"net"
	"strconv"
)

func readHTTP(s *section) (listen string) {
	v := s.get("listen")
	if listen, _ = v.word(); listen == "" {
		return ""
	}
	_, port, _ := net.SplitHostPort(listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		v.fail("must be an address with a port, such as localhost:9464, or :9464 for every interface")
	}
	return listen
}
