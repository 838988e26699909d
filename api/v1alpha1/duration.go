package v1alpha1

import "time"

// Duration is a length of time, such as 90s, 2h or 1h30m.
// +kubebuilder:validation:Pattern=`^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h))+$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Parse returns the length of time, which is zero when unset.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	return time.ParseDuration(string(d))
}
