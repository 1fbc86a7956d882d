package tools_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strings"
	"testing"

	"primed/schema"
	"primed/tools"
)

func pngOf(t *testing.T, width, height int) []byte {
	var out bytes.Buffer
	if err := png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAnImageKeepsItsBytesUnderTheTypeTheyShow(t *testing.T) {
	data := base64.StdEncoding.EncodeToString(pngOf(t, 30, 20))
	got, err := tools.CheckImage(schema.Block{Type: "image", MimeType: "image/jpeg", Data: data[:40] + "\r\n" + data[40:] + "\n"})
	if err != nil || got.MimeType != "image/png" || got.Data != data {
		t.Error(got, err)
	}
}

func TestAnOversizedImageIsScaledDownInProportion(t *testing.T) {
	got, err := tools.NewImage(pngOf(t, 9000, 90))
	if err != nil {
		t.Fatal(err)
	}
	size, err := png.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(got.Data)))
	if err != nil || size.Width != 2000 || size.Height < 19 || size.Height > 20 {
		t.Error(size.Width, size.Height, err)
	}
}

func TestADamagedOrVastImageIsRefused(t *testing.T) {
	whole := pngOf(t, 300, 200)
	if _, err := tools.NewImage(whole[:len(whole)/2]); schema.KindOf(err) != schema.Invalid {
		t.Error("half an image:", err)
	}
	if _, err := tools.NewImage([]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")); schema.KindOf(err) != schema.Limit {
		t.Error("65535 pixels square:", err)
	}
}

func TestImagesSurviveTheCuttingOfText(t *testing.T) {
	picture, _ := tools.NewImage(pngOf(t, 4, 4))
	got := cleaned(t, schema.ToolResult{Content: append(schema.Text(strings.Repeat("x\n", 3000)), picture)}).Content
	if len(got) != 2 || got[1].Data != picture.Data {
		t.Errorf("%d blocks", len(got))
	}
}
