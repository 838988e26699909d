// Package runlist has what a watch of many runs reports, on this machine and on a cluster.
package runlist

import v1 "baton.dev/baton/api/v1alpha1"

// Change brings a list of runs up to date.
type Change struct {
	// Whole says that Runs are all that exist. The first change is whole, and so is one after a gap.
	Whole bool
	// Runs are new, or may have changed.
	Runs []*v1.WorkflowRun
	// Removed are as they were last seen.
	Removed []*v1.WorkflowRun
	// Warnings name all the runs that cannot be read at present.
	Warnings []error
}
