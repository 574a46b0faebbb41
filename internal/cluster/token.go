package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// TokenSource returns an OAUTHBEARER token and when it expires.
type TokenSource = func(ctx context.Context) (token string, expires time.Time, err error)

const (
	tokenTimeout = 30 * time.Second
	// tokenSlow is when a source that has not answered is reported.
	tokenSlow = 3 * time.Second
	// The source is asked at most and at least this often.
	tokenLeast, tokenMost = time.Second, time.Hour
	// tokenRetry is the longest pause after a failure, or after a broker's refusal.
	tokenRetry = 10 * time.Second
)

// CheckTokenUse refuses properties under which a token source would never be
// asked, or under which the client would wait for a token that nobody gives.
func CheckTokenUse(properties map[string]string, hasSource bool) error {
	get := func(name string) string { return strings.ToLower(properties[name]) }
	wanted := strings.HasPrefix(get("security.protocol"), "sasl_") &&
		cmp.Or(get("sasl.mechanism"), get("sasl.mechanisms")) == "oauthbearer"
	builtIn := get("sasl.oauthbearer.method") == "oidc" || get("enable.sasl.oauthbearer.unsecure.jwt") == "true"
	switch {
	case hasSource && !wanted:
		return errors.New("needs the Kafka properties security.protocol: SASL_SSL (or SASL_PLAINTEXT) and sasl.mechanism: OAUTHBEARER")
	case hasSource && builtIn:
		return errors.New("cannot go with Kafka properties that have the client get tokens by itself")
	case !hasSource && wanted && !builtIn:
		return errors.New("is required by sasl.mechanism: OAUTHBEARER, unless sasl.oauthbearer.method is oidc")
	}
	return nil
}

// tokens shares one token among a process's consumers. It renews on a timer of its own,
// because the library asks for a token only while a consumer is being polled.
type tokens struct {
	extensions map[string]string
	refused    chan struct{} // a broker did not take the token
	stop       func()

	mu        sync.Mutex
	current   kafka.OAuthBearerToken
	failure   error
	consumers map[*kafka.Consumer]bool
}

func newTokens(s Settings, first *kafka.Consumer) *tokens {
	t := &tokens{
		extensions: map[string]string{}, refused: make(chan struct{}, 1), stop: func() {},
		consumers: map[*kafka.Consumer]bool{first: true},
	}
	// The client reads this property only for tokens that it gets by itself.
	for pair := range strings.SplitSeq(s.Properties["sasl.oauthbearer.extensions"], ",") {
		if key, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
			t.extensions[key] = value
		}
	}
	return t
}

// UseTokens keeps the client supplied with tokens until Close, from a goroutine
// of its own. It reports each failure, and nil for each success. It does nothing
// for a nil source, and is called at most once.
func (c *Client) UseTokens(source TokenSource, report func(error)) {
	if source == nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	c.tokens.stop = func() {
		cancel()
		select { // so that a command is ended before the process is
		case <-done:
		case <-time.After(time.Second):
		}
	}
	go func() {
		defer close(done)
		c.tokens.renew(ctx, source, report)
	}()
}

// ShareTokens gives a consumer the client's tokens too. Call release before the
// consumer is closed.
func (c *Client) ShareTokens(consumer *kafka.Consumer) (release func()) {
	t := c.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	t.consumers[consumer] = true
	if t.current.TokenValue != "" {
		_ = consumer.SetOAuthBearerToken(t.current) // fails if it has expired, and then the next one follows
	}
	return func() { t.forget(consumer) }
}

func (t *tokens) forget(consumer *kafka.Consumer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.consumers, consumer)
}

// renew asks for a token when half of the last one's time is left, which leaves
// room for many tries.
func (t *tokens) renew(ctx context.Context, source TokenSource, report func(error)) {
	note := func(err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.failure = nil; err != nil {
			t.failure = fmt.Errorf("cannot get a token for Kafka: %w", err)
		}
		if ctx.Err() == nil {
			report(t.failure)
		}
	}
	for retry := tokenLeast; ctx.Err() == nil; {
		expires, err := t.fetch(ctx, source, func() { note(fmt.Errorf("no answer within %v so far", tokenSlow)) })
		note(err)
		pause := retry
		if retry = min(2*retry, tokenRetry); err == nil {
			pause, retry = min(max(time.Until(expires)/2, tokenLeast), tokenMost), tokenLeast
		}
		due, soonest := time.After(pause), time.Now().Add(min(pause, tokenRetry))
		select {
		case <-ctx.Done():
		case <-due:
		// The token may have been revoked, so get a new one early.
		case <-t.refused:
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(soonest)):
			}
		}
	}
}

func (t *tokens) fetch(ctx context.Context, source TokenSource, slow func()) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	warned := make(chan struct{})
	warning := time.AfterFunc(tokenSlow, func() {
		slow()
		close(warned)
	})
	value, expires, err := source(ctx)
	if !warning.Stop() {
		// Wait for the warning, so that it cannot be reported after the outcome.
		<-warned
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return expires, fmt.Errorf("no answer within %v", tokenTimeout)
	case err != nil:
		return expires, err
	// The client's own message about such a token would quote it.
	case value == "" || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		return expires, errors.New("the token is empty, or has spaces or characters that are not ASCII")
	case !expires.After(time.Now()):
		return expires, fmt.Errorf("the token expired at %s", expires.UTC().Format(time.RFC3339))
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	// The client counts in nanoseconds, which a token that never expires would overflow.
	lifetime := min(time.Until(expires), 24*tokenMost)
	t.current = kafka.OAuthBearerToken{TokenValue: value, Expiration: time.Now().Add(lifetime), Extensions: t.extensions}
	for consumer := range t.consumers {
		err = cmp.Or(err, consumer.SetOAuthBearerToken(t.current))
	}
	return expires, err
}

func (t *tokens) noteRefusal() {
	select {
	case t.refused <- struct{}{}:
	default:
	}
}

// lack returns the source's latest error if there is no valid token, and otherwise nil.
func (t *tokens) lack() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.current.Expiration) {
		return nil
	}
	return t.failure
}
