package fetch

// #include "librdkafka.h"
import "C"

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// handleOf returns the librdkafka client inside a consumer. A program that embeds the
// sink may link any later confluent-kafka-go, so nothing about it is taken on trust.
func handleOf(consumer *kafka.Consumer) (*C.rd_kafka_t, error) {
	if version, name := kafka.LibraryVersion(); version>>24 != 2 {
		return nil, fmt.Errorf("librdkafka %s is not of major version 2", name)
	}
	field, err := handleField(reflect.ValueOf(consumer).Elem())
	if err != nil {
		return nil, err
	}
	handle := (*C.rd_kafka_t)(field.UnsafePointer())
	if C.GoString(C.rd_kafka_name(handle)) != consumer.String() {
		return nil, errors.New("the consumer's handle is that of another client")
	}
	return handle, nil
}

func handleField(consumer reflect.Value) (reflect.Value, error) {
	if handle := consumer.FieldByName("handle"); handle.Kind() == reflect.Struct {
		rk := handle.FieldByName("rk")
		if rk.Kind() == reflect.Pointer && !rk.IsNil() && rk.Type().Elem().Name() == reflect.TypeFor[*C.rd_kafka_t]().Elem().Name() {
			return rk, nil
		}
	}
	return reflect.Value{}, errors.New("confluent-kafka-go's consumer has no field handle.rk that points to librdkafka's client")
}
