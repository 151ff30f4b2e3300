go mod init app
cat > main.go <<'END'
package main

import "example.test/greet"

func main() { println(greet.Text) }
END
cat > main_test.go <<'END'
package main

import "testing"

func TestGreets(t *testing.T) { main() }
END
go get example.test/greet@v1.0.0
go build
go test -vet=off
./app
