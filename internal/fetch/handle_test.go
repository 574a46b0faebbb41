package fetch

import (
	"reflect"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// If this fails after an upgrade of the client, the sink still works, but slower.
func TestTheLinkedClientIsAsExpected(t *testing.T) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{"group.id": "g", "log_level": 0})
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	reader, err := NewReader(consumer)
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
}

func TestAClientOfAnotherShapeIsNotReachedInto(t *testing.T) {
	type handle[T any] struct{ rk T }
	for name, consumer := range map[string]reflect.Value{
		"no handle":           reflect.ValueOf(struct{ other int }{1}),
		"a handle by pointer": reflect.ValueOf(struct{ handle *handle[*int] }{&handle[*int]{new(int)}}),
		"no rk":               reflect.ValueOf(struct{ handle struct{} }{}),
		"a number":            reflect.ValueOf(struct{ handle handle[uintptr] }{handle[uintptr]{1}}),
		"another pointer":     reflect.ValueOf(struct{ handle handle[*int] }{handle[*int]{new(int)}}),
		"no client":           reflect.ValueOf(&kafka.Consumer{}).Elem(),
	} {
		if _, err := handleField(consumer); err == nil {
			t.Errorf("%s: taken for the client's handle", name)
		}
	}
}
