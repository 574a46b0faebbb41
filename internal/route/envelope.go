package route

import "github.com/lockstep-sink/lockstep/internal/decode"

func (in *input) unwrapValue(v decode.Value) (operation, decode.Value, error) { return opWrite, v, nil }

func (in *input) unwrapKey(v decode.Value) (decode.Value, error) { return v, nil }
