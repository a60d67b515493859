package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// jsonFlag gives a command, and those below it, --json.
func (a *app) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	return cmd
}

// print writes a result: as JSON with --json, and otherwise through plain.
func (a *app) print(result any, plain func()) error {
	if a.json {
		return a.printJSON(result)
	}
	plain()
	return nil
}

// printJSON writes one line of JSON that is safe for a terminal.
func (a *app) printJSON(result any) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(result); err != nil {
		return fmt.Errorf("encode the result: %w", err)
	}
	line := escape(strings.TrimSuffix(buf.String(), "\n"), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
	if _, err := io.WriteString(a.Out, line+"\n"); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// printf writes a line of the result. Users' text must pass through safe.
func (a *app) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(a.Out, format+"\n", args...) // Main reports the first failure.
}

// notef writes a line to standard error. Users' text must pass through safe.
func (a *app) notef(format string, args ...any) { _, _ = fmt.Fprintf(a.Err, format+"\n", args...) }

// table writes rows in aligned columns. It makes each cell safe.
func (a *app) table(rows [][]string) {
	var buf bytes.Buffer
	w := tabwriter.NewWriter(&buf, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = safe(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A buffer takes everything.
	for line := range strings.Lines(buf.String()) {
		a.printf("%s", strings.TrimRight(line, " \n"))
	}
}

// safe spells out whatever in a user's text could command a terminal, start a
// line or reorder the text around it.
func safe(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// safeLines is safe for a message that may have several lines.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n")
}

func escape(text string, spell func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, commandsTerminal) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if commandsTerminal(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func commandsTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// moment spells a time for people, and nil as "never".
func moment(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

// isTerminal reports whether a.Out or a.Err is a terminal.
func isTerminal(w io.Writer) bool {
	if checked, ok := w.(*checkedWriter); ok {
		w = checked.Writer
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// checkedWriter keeps its first error, so that a result lost to a full disk fails
// the command.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(data)
	}
	return n, w.err
}
