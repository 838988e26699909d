package main

// kubernetesFields are the Pod settings whose types are Kubernetes' own, and large.
var kubernetesFields = []string{"volumes", "volumeMounts", "affinity", "exec", "httpGet", "tcpSocket", "grpc"}

// dropKubernetesDescriptions leaves the parts of those fields to Kubernetes' own reference. With
// their descriptions, they alone would be too much for kubectl apply. Their types must stay: one
// object that the operator cannot decode would stop its watch on the whole kind.
func dropKubernetesDescriptions(s *schema) {
	for _, name := range kubernetesFields {
		if field, found := s.Properties[name]; found {
			dropInnerDescriptions(&field)
			s.Properties[name] = field
		}
	}
}

// dropInnerDescriptions is for a field whose parts are described elsewhere.
func dropInnerDescriptions(s *schema) {
	description := s.Description
	walk(s, dropDescription)
	s.Description = description
}

func dropDescription(s *schema) { s.Description = "" }
