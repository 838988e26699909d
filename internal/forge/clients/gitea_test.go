package clients_test

var particular = map[string]map[string]func(*fixture){}
