// Package dryrun answers what the routes would do, for the commands that write nothing.
// It reads and maps records by the same code as the handler, with a file for each question:
//
//   - [Preview]: which rows would these records give? For sink preview.
//   - [UnfoundIn]: which paths found nothing in them? For sink preview and sink check.
//   - [Fits]: can each route write to its table? For sink check.
//   - [Open]: can the routes read this record, and what is in it? For sink check and sink init.
//   - [Expectations]: how many rows should a record have left? For sink verify.
package dryrun
