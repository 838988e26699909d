// Command standin takes the place of a program that would take minutes to cross-compile.
package main

func main() {}
