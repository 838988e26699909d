package records

import v1 "baton.dev/baton/api/v1alpha1"

// Results lists how the copies or members of a fan have ended.
type Results struct {
	v1.Results

	// The rest is set on the last record of a chain only.
	Total int32 `json:"total,omitempty"`
	// Items names the list of a forEach. A parallel group has the names of its Members instead.
	Items   v1.Ref   `json:"items,omitempty"`
	Members []string `json:"members,omitempty"`
	// Unfinished names the message of those that are not listed, since the fan ended before they did.
	Unfinished v1.Ref `json:"unfinished,omitempty"`
}

// Results lists the results of a chain in written order, one for each copy or member.
func (r Reader) Results(last *Results) ([]v1.Result, error) {
	all := make([]v1.Result, last.Total)
	for i := range last.Total {
		all[i] = v1.Result{Part: v1.Part{Index: i}, Message: last.Unfinished}
	}
	for page := last; ; {
		for _, result := range page.Latest {
			all[result.Index] = result
		}
		if page.Earlier == "" {
			return all, nil
		}
		record, err := r(page.Earlier)
		if err != nil {
			return nil, err
		}
		page = record.Results
	}
}
