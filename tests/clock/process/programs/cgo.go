// With this file the program is linked to the C library, and fails unless both halves tell the same time.
package main

// #include <time.h>
// #include <unistd.h>
import "C"
import "time"

func init() {
	C.sleep(3600)
	if gap := time.Now().Unix() - int64(C.time(nil)); gap < -60 || gap > 60 {
		panic(gap)
	}
}
