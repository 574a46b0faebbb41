package route

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// route is a route of the config for one topic, parsed.
type route struct {
	spec.Route
	// place is its place among the topic's routes. shared says that there are
	// others, and sharesTable that one of them names its table.
	place               int
	shared, sharesTable bool

	name    spec.Name
	mode    spec.Mode
	batch   *table.Batch // under mode sql, which has no table
	zone    *time.Location
	reading reading
	flat    bool // the value has no fields
	rules   map[string]rule

	split   *spec.Source
	rowRoot spec.Root // what names are matched against
	// The conditions, by when they can be told.
	onRecord, onEvent, onValue, onItem []condition

	// pathFields are the row's fields that a column's source reads, and steering
	// those that match or split reads. readsAll is set if a column takes it whole.
	pathFields, steering map[string]bool
	readsAll             bool

	log     *slog.Logger
	unknown unknownLog
	plan    atomic.Pointer[plan] // for the shape that was last seen
	// refusesMerge is for the writers of all its plans.
	refusesMerge atomic.Bool
}

// rule is an entry of columns. With no source, constant or skip, the column is
// filled by name.
type rule struct {
	source   *spec.Source
	constant *decode.Value
	skip     bool
	unit     spec.Unit
	layout   table.Layout
	typeName string
}

func (r *rule) byName() bool             { return r.source == nil && r.constant == nil }
func (r *rule) from(root spec.Root) bool { return r.source != nil && r.source.Root == root }

func newRoute(cfg spec.Route, log *slog.Logger) (*route, error) {
	cfg.Mode = cfg.WriteMode()
	r := &route{
		Route: cfg, mode: cfg.Mode, flat: flatTypes[cfg.Format] != "",
		rules: map[string]rule{}, pathFields: map[string]bool{}, steering: map[string]bool{},
		log: log.With("topic", cfg.Topic),
	}
	if cfg.Table != "" {
		r.log = r.log.With("table", cfg.Table)
	}
	r.unknown.log, r.unknown.remedy = r.log, "add a column to store it"
	if cfg.Mode == "sql" {
		r.unknown.remedy = "name it in columns to have it in batch"
	}
	var err error
	r.zone, r.reading = cmp.Or(cfg.TimeZone, time.UTC), newReading(cfg)
	if err := r.parseSplit(); err != nil {
		return nil, fmt.Errorf("split: %w", err)
	}
	if err := errors.Join(r.parseMatch(), r.parseColumns()); err != nil {
		return nil, err
	}
	if cfg.Mode == "sql" {
		err = r.parseSQL()
	} else {
		r.name, err = spec.ParseName(cfg.Table)
	}
	return r, err
}

func (r *route) parseColumns() error {
	var problems []error
	sourced := false
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		rule, err := r.newRule(r.Columns[name])
		if err == nil && name == r.Mark() && !rule.byName() {
			err = errors.New("it is the deleted_column, which no record fills: remove it from columns")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("column %q: %w", name, err))
		}
		r.rules[name], sourced = rule, sourced || rule.source != nil
		if rule.from(r.rowRoot) {
			r.readsAll = r.readsAll || len(rule.source.Path) == 0
			noteField(r.pathFields, rule.source)
		}
	}
	if r.flat && !sourced && len(problems) == 0 && (r.Mode != "sql" || len(r.Columns) > 0) {
		return fmt.Errorf("format %s has no fields to match with columns: give a column the source value in columns", r.Format)
	}
	return errors.Join(problems...)
}

func (r *route) newRule(cfg spec.Column) (rule, error) {
	rule := rule{skip: cfg.Skip, typeName: cfg.Type, unit: cfg.Unit}
	var err error
	if cfg.From != nil {
		if rule.source, err = r.parseSource(cfg.From); err != nil {
			return rule, err
		}
	}
	if cfg.Const != "" {
		constant, err := new(decode.Decoder).JSON([]byte(cfg.Const))
		if err != nil {
			return rule, fmt.Errorf("const: %w", err)
		}
		rule.constant = &constant
	}
	rule.layout, err = table.ParseLayout(cfg.Layout)
	return rule, err
}

// positionColumns are those that the relation batch has after the user's.
var positionColumns = []struct {
	name string
	root spec.Root
}{{"_topic", spec.RootTopic}, {"_partition", spec.RootPartition}, {"_offset", spec.RootOffset}}

func (r *route) parseSQL() (err error) {
	var columns []table.BatchColumn
	for _, name := range slices.Sorted(maps.Keys(r.rules)) {
		switch rule := r.rules[name]; {
		case rule.skip:
		case rule.typeName == "":
			return fmt.Errorf("column %q needs a type under mode sql, as in {from: value.id, type: bigint}", name)
		default:
			columns = append(columns, table.BatchColumn{Name: name, Type: rule.typeName})
		}
	}
	for _, c := range positionColumns {
		if _, taken := r.rules[c.name]; taken {
			return fmt.Errorf("column %q is in batch already: remove it from columns", c.name)
		}
		r.rules[c.name] = rule{source: &spec.Source{Root: c.root}}
		columns = append(columns, table.BatchColumn{Name: c.name, Type: rootTypes[c.root]})
	}
	r.batch, err = table.NewBatch(columns, r.SQL)
	return err
}
