package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// PredictWidened returns the shape that a table would have with wider columns.
func PredictWidened(ctx context.Context, tx pgx.Tx, base *shape.Table, widened []shape.Widened) (*shape.Table, error) {
	table := *base
	table.Columns = slices.Clone(base.Columns)
	for _, w := range widened {
		typed, err := Predict(ctx, tx, base.Name, nil, []shape.NewColumn{{Name: w.Name, Type: w.Type}}, nil)
		if err != nil {
			return nil, err
		}
		c := table.Column(w.Name)
		c.TypeName, c.BaseType, c.Type, c.TypeOID = w.Type, w.Type, typed.Columns[0].Type, 0
	}
	return &table, nil
}

// Predict returns the shape that a table would have with more columns, or if base is
// nil, once it is created with them. It only reads,
// and the shape is not for writing.
func Predict(ctx context.Context, tx pgx.Tx, name spec.Name, base *shape.Table, columns []shape.NewColumn, key []string) (*shape.Table, error) {
	table := shape.Table{Name: name}
	if base != nil {
		table, key = *base, nil
		table.Columns = slices.Clone(base.Columns)
	} else if len(key) > 0 {
		table.Unique = []shape.UniqueIndex{{Columns: key}}
		table.Indexes = []shape.Index{{Columns: key, Equals: slices.Repeat([]string{"="}, len(key)), Refuses: true}}
	}
	refs := make([]pgtext.TypeRef, len(columns))
	for i, c := range columns {
		typeName, _, _ := strings.Cut(c.Type, " not null default ")
		if err := CheckType(ctx, tx, c.Name, typeName); err != nil {
			return nil, err
		}
		// Before PostgreSQL 17, only a result's description tells a type's modifier.
		result := tx.Conn().PgConn().ExecParams(ctx, "select null::"+typeName+"\nwhere false", nil, nil, nil, nil)
		for _, field := range result.FieldDescriptions() {
			refs[i] = pgtext.TypeRef{OID: field.DataTypeOID, Modifier: field.TypeModifier}
		}
		if _, err := result.Close(); err != nil {
			return nil, AsUnfit(fmt.Sprintf("column %q: type", c.Name), err)
		}
		inKey := slices.Contains(key, c.Name)
		table.Columns = append(table.Columns, shape.Column{Name: c.Name, TypeName: typeName, PrimaryKey: inKey, NotNull: inKey, Ordered: true})
	}
	types, err := loadTypes(ctx, tx, refs)
	if err != nil {
		return nil, fmt.Errorf("read the types of table %s: %w", name, err)
	}
	for i, t := range types {
		table.Columns[len(table.Columns)-len(types)+i].Type = t
	}
	return &table, nil
}
