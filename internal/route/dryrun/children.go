package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/write"
)

// tryFamily is [preview.try] for the children of a route's rows, if those take effect.
func (p *preview) tryFamily(ctx context.Context, o *Outcome, r *route.Route, parents *write.Parents) error {
	if _, err := p.tx.Exec(ctx, "savepoint lockstep_children"); err != nil {
		return err
	}
	switch err := p.tryChildren(ctx, o, r, parents); {
	case pgerr.FaultOf(err) == pgerr.OfRecord:
		o.Err = err
	case err != nil:
		return err
	}
	return p.tx.Conn().PgConn().Exec(ctx, "rollback to lockstep_children; release lockstep_children").Close()
}

func (p *preview) tryChildren(ctx context.Context, o *Outcome, r *route.Route, parents *write.Parents) error {
	for i, mapped := range r.Children {
		child, elements := p.topic.Of(mapped), &parents.Children[i]
		rows, given, err := elements.Foresee(ctx, parents)
		if err != nil {
			return err
		}
		action := "insert"
		if given && r.Top().Mode.Traits().Updates {
			o.Deletes = append(o.Deletes, mapping.Fate{Route: mapped, Applied: true,
				Text: "the record's " + english.Plural(rows.Rows.Len(), "row", "") + " here will be all that its parent has"})
			if len(elements.Key) > 0 {
				action = "replace"
			}
		}
		for row := range rows.Rows.Len() {
			if len(o.Rows) >= maxPreviewed {
				o.LeftOut++
				continue
			}
			cells, err := write.Try(ctx, p.tx, rows.Rows, row, r.TimeZone)
			if err == nil {
				err = checkNulls(elements.Child, rows, row)
			}
			if _, refused := errors.AsType[*shape.ValueError](err); refused {
				return pgerr.Blame(pgerr.OfRecord, fmt.Errorf("table %s: %w", child.Name, err))
			} else if err != nil {
				return err
			}
			o.Rows = append(o.Rows, PreviewRow{Table: child.Table, Action: action, Cells: cells})
		}
		if err := p.tryChildren(ctx, o, child, rows); err != nil {
			return err
		}
	}
	return nil
}

// checkNulls passes over the link, which may hold what only the parent's write will tell, such as a serial.
func checkNulls(child *shape.Child, rows *write.Parents, row int) error {
	target := *rows.Target
	target.Columns = slices.Clone(target.Columns)
	for i, c := range target.Columns {
		if slices.Contains(child.LinkNames(), c.Name) {
			target.Columns[i] = &shape.Column{Name: c.Name}
		}
	}
	return target.CheckNulls(rows.Rows, row)
}
