// Says "Good morning" at 09:00 UTC each day. It counts the ticks of a ticker, so it must get them all.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"
)

const day = 24 * time.Hour

func main() {
	period, err := time.ParseDuration(os.Args[1])
	if err != nil {
		panic(err)
	}
	input := bufio.NewReader(os.Stdin)
	input.ReadString('\n')
	go io.Copy(io.Discard, input)
	mornings := make(chan string)
	go func() {
		<-time.After(time.Until(time.Now().Add(-9 * time.Hour).Truncate(day).Add(day + 9*time.Hour)))
		for ticker := time.NewTicker(period); ; {
			mornings <- "Good morning"
			for left := day; left > 0; left -= period {
				<-ticker.C
			}
		}
	}()
	for text := range mornings {
		fmt.Printf(`{"type": "say", "to": "dm:dana", "text": %q}`+"\n", text)
	}
}
