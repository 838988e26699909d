package compile

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

func compileComment(at diag.Site, comment v1.Comment, names expr.Compiler) *program.Comment {
	required(at.In("body"), comment.Body)
	return &program.Comment{
		Body:  template.ParsePlain(at.In("body"), comment.Body, names),
		Lines: names.List(at.In("lines"), comment.Lines),
	}
}
