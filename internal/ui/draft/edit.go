package draft

import "path/filepath"

// Edit makes the request's change, if it has one, and checks the text.
func (e Editor) Edit(request Request) *Result {
	result := &Result{Name: filepath.Base(request.Name), Text: request.Text}
	if request.Change != nil {
		result.Refused = "This text can only be changed in the editor."
	}
	document, problems := e.validate(result.Name, request.Text, nil)
	result.Valid = !problems.HasErrors()
	for _, p := range problems {
		result.Problems = append(result.Problems, Problem{Warning: p.Warning, Message: p.Message, Hint: p.Hint, Line: p.Line})
	}
	if document != nil {
		result.Format = string(document.Format)
	}
	return result
}
